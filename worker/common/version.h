#pragma once

#define RUNMOAT_VERSION "0.1.0"
