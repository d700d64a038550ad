#include <cstdio>

int main()
{
    int *squares = new int[4];

    std::puts("Filling five slots of four");
    for (int i = 0; i <= 4; i++)
        squares[i] = i * i;
    delete[] squares;
}
