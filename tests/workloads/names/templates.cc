// Spins in a method, and in a function whose mangled name has several thousand characters.
#include "../spin.h"

#include <utility>

namespace geometry
{
template <typename Number> struct Shape {
    PLANTED void area(Number)
    {
        spin_ms(30);
    }
};

template <int... Numbers> PLANTED void lengthy(std::integer_sequence<int, Numbers...>)
{
    spin_ms(30);
}
} // namespace geometry

int main()
{
    geometry::Shape<double>().area(1);
    geometry::lengthy(std::make_integer_sequence<int, 850>());
}
