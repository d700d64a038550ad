/* Starts a template, in a spawner's container. */
#pragma once

/*
 * Reads a FRAME_TEMPLATE, and becomes the program "template" of the language that it names, with no capability and with
 * the socket as its stdin. A template can enter every sandbox of its container, so the worker chooses only among the
 * image's: it gives plain words, and no command or variable.
 */
_Noreturn void template_start(int socket);
