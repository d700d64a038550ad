/* The runner of a session: it runs cell after cell, and what they leave running goes on between them. */
#pragma once

/* Call it after FRAME_OPEN. It exits when the worker hangs up. */
_Noreturn void session_serve(void);
