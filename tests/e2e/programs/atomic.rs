// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
use std::sync::atomic::{AtomicUsize, Ordering};

static TOTAL: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn count(amount: usize) {
    TOTAL.fetch_add(amount, Ordering::SeqCst); // atomic
}

#[no_mangle]
#[inline(never)]
pub fn serve(amount: usize) {
    count(amount);
}

fn main() {
    serve(std::env::args().count());
    std::process::exit(TOTAL.load(Ordering::SeqCst) as i32);
}
