// The identity provider redirects here. A page finishes the sign-in, because its script must store the write secret.
export { default, metadata } from "../page";
