// A library whose stack has the kinds of name that Rust mangles: a module, a trait's method, generics and a closure.
use std::hint::black_box;

pub mod prices {
    pub trait Total {
        fn total(&self) -> u64;
    }

    pub struct Cart<T>(pub T);

    impl<T: Fn() -> u64> Total for Cart<T> {
        #[inline(never)]
        fn total(&self) -> u64 {
            std::hint::black_box((self.0)())
        }
    }

    #[inline(never)]
    pub fn sum_in_cents<const LIMIT: u64>() -> u64 {
        (0..LIMIT).map(std::hint::black_box).sum()
    }
}

#[no_mangle]
pub extern "C" fn work() {
    use prices::Total;
    black_box(prices::Cart(|| black_box(prices::sum_in_cents::<100_000>())).total());
}
