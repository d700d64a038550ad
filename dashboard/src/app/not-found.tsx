import { ErrorPage } from "@/components/error-page";

export default function NotFound() {
  return <ErrorPage status={404} message="there is no such page" />;
}
