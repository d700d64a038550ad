import { ProblemPage } from "@/components/problem-page";

export default function NotFound() {
  return <ProblemPage status={404} message="there is no such page" />;
}
