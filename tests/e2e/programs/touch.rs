// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes 500 page faults in a function of a module.
static mut PAGES: [u8; 501 * 4096] = [0; 501 * 4096];

mod shop {
    #[inline(never)]
    pub fn fill(pages: *mut u8) {
        for i in 1..501 {
            unsafe { pages.add(i * 4096).write_volatile(1) }
        }
    }
}

fn main() {
    shop::fill(unsafe { PAGES.as_mut_ptr() });
}
