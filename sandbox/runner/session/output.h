/* A session's stdout and stderr. All its processes share one pipe for each, which stays open between cells. */
#pragma once

#define OUTPUT_STREAMS 2

/* The end that processes write to, and the end that the runner reads. The first call of either makes the pipes. */
int output_writer(int stream);
int output_reader(int stream);

/* Sends what is in the pipes now. It does not wait for more, so a process that never stops printing cannot hold it. */
void output_send(void);
