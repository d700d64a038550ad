// Linked into checked builds, so that output arrives as it is printed and survives a crash or a kill.
#include <cstdio>
#include <iostream>

__attribute__((constructor(101))) static void unbuffer()
{
    static const std::ios_base::Init streams;

    std::setvbuf(stdout, nullptr, _IONBF, 0);
    // After sync_with_stdio(false), cout has a buffer of its own.
    std::cout << std::unitbuf;
}
