/* Writes a cell's files into a workspace that other processes may be changing. */
#pragma once

#include "../workspace.h"

/* A file takes the place of the old one only once it is whole. */
workspace_writer upload_write;

/* If any file could not be written since the last call, sends FRAME_NOT_WRITTEN for the first and returns true. */
bool upload_report_failure(void);
