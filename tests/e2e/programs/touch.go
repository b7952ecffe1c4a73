// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Takes 500 page faults in a method.
package main

import "syscall"

type cart struct{ pages []byte }

//go:noinline
func (c *cart) fill() {
	for i := 0; i < 500; i++ {
		c.pages[i*4096] = 1
	}
}

func main() {
	pages, _ := syscall.Mmap(-1, 0, 500*4096, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	(&cart{pages}).fill()
}
