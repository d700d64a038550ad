// Linked into checked builds, so that each line goes out as it is printed, and survives a crash or a kill.
#include <cstdio>
#include <ext/stdio_sync_filebuf.h>
#include <iostream>

__attribute__((constructor(101))) static void buffer_by_lines()
{
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    // This has a prompt go out before the program waits for input, as at a terminal. Input is still read in blocks.
    std::setvbuf(stdin, nullptr, _IOLBF, 0);
}

// The linker sends the program's calls of std::ios::sync_with_stdio here. The real one would give cout a buffer of its
// own, which knows nothing of lines.
bool real_sync_with_stdio(bool sync) __asm__("__real__ZNSt8ios_base15sync_with_stdioEb");
bool sync_with_stdio(bool sync) __asm__("__wrap__ZNSt8ios_base15sync_with_stdioEb");

bool sync_with_stdio(bool sync)
{
    const bool was_synced = real_sync_with_stdio(sync);

    if (was_synced && !sync)
        std::cout.rdbuf(new __gnu_cxx::stdio_sync_filebuf<char>(stdout));
    return was_synced;
}
