//! Spins in a generic method of a module.
mod shapes {
    pub struct Grid<T>(pub T);

    impl<T> Grid<T> {
        #[inline(never)]
        pub fn scan(&self) {
            for step in 0..100_000_000u32 {
                unsafe { std::ptr::read_volatile(&step) };
            }
        }
    }
}

fn main() {
    shapes::Grid(1u8).scan();
}
