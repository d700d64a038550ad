/* Checks that what a template has imported left it fit to be forked. An image's libraries can be replaced. */
#pragma once

/*
 * Returns NULL, or what could not be done, for a fault. The template should have no descriptor from own_fds up, and
 * nothing should be waiting on the descriptor printed.
 */
const char *unshared_check(int own_fds, int printed);
