// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each function named touch_* makes 64 page faults, all on one member.
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Item {
    pub flag: u8,
    pub price: f64,
    pub sold: AtomicU64,
    pub rest: [u8; 4079],
}

pub struct Stock {
    pub items: Vec<Item>,
    pub best: Option<Box<Item>>,
}

pub enum Shape {
    Dot,
    Line { length: u64 },
    Square { side: u32, area: u64 },
}

extern "C" {
    fn mmap(at: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
}

fn fresh() -> *mut Item {
    unsafe { mmap(0, 64 * 4096, 3, 0x22, -1, 0).cast() }
}

#[no_mangle]
#[inline(never)]
pub fn touch_atomic(item: &Item) {
    item.sold.fetch_add(1, Ordering::Relaxed);
}

#[no_mangle]
#[inline(never)]
pub fn touch_slice(items: &mut [Item], i: usize) {
    items[i].flag = 1;
}

#[no_mangle]
#[inline(never)]
pub fn touch_vector(stock: &mut Stock, i: usize) {
    stock.items[i].price = 1.0;
}

#[no_mangle]
#[inline(never)]
pub fn touch_option(stock: &mut Stock) {
    if let Some(item) = &mut stock.best {
        item.price = 2.0;
    }
}

#[no_mangle]
#[inline(never)]
pub fn draw(shape: &mut Shape) {
    *shape = Shape::Dot;
}

// Keeps the compiler from changing how the functions take their arguments.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

fn main() {
    unsafe {
        let mut stock = Stock { items: Vec::from_raw_parts(fresh(), 64, 64), best: None };
        let slice = std::slice::from_raw_parts_mut(fresh(), 64);
        for i in 0..64 {
            opaque(touch_atomic as fn(&Item))(&*fresh());
            opaque(draw as fn(&mut Shape))(&mut *fresh().cast());
            opaque(touch_slice as fn(&mut [Item], usize))(slice, i);
            opaque(touch_vector as fn(&mut Stock, usize))(&mut stock, i);
            std::mem::forget(stock.best.replace(Box::from_raw(fresh())));
            opaque(touch_option as fn(&mut Stock))(&mut stock);
        }
        std::mem::forget(stock);
    }
}
