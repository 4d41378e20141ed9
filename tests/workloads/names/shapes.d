module shapes;

struct Grid(T) {
    T total;

    pragma(inline, false) void sum(long count)
    {
        foreach (i; 0 .. count)
            asm { "" : : : "memory"; }
    }
}

void main()
{
    Grid!int grid;
    grid.sum(200_000_000);
}
