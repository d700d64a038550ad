// The provider sends the browser here. The page, not a redirect, finishes the sign-in, to be handed the write secret.
export { default, metadata } from "../page";
