#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Fills a folder with small ELF files that have each kind of table between them.
set -eu
cd "$1"

build() {
	"$@" -x c -O1 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro,--build-id - <<-'END'
		struct slot { int hits; char flags : 3; union { long n; char *p; }; } slots[2][3];
		int other(int);
		struct node { struct node *next; struct slot in[2]; long n; };
		void walk(struct node *p, int i) { for (; p->n; p = p->next) p->next->in[i].hits++; }
		int first(int i) { return other(slots[1][i].hits++) + 1; }
		static int second(int i) __asm__("_ZN1a1bIiEEvv") __attribute__((used));
		static int second(int i) { return first(i) + 2; }
	END
}

build gcc -g -o dwarf
[ "$(uname -m)" != x86_64 ] || build gcc -gdwarf-4 -gz -m32 -o narrow
build clang -g -o clang
clang++ -x c++ -g -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro -o inlined - <<-'END'
	# 1 "/usr/include/box.h"
	namespace n { template <class T> struct box { T v[2]; void add(int i) { v[i]++; } }; }
	# 1 "user.cpp"
	struct base { virtual void f(int); n::box<long> b; };
	struct derived : base { n::box<int> c; derived *next; void f(int); };
	void derived::f(int i) { b.add(i); next->c.add(i); }
END
# Static functions of one name in two files, with stubs, a jump table and a local array.
for part in 0 1; do
	gcc -x c -g "-O$part" -fPIC -fno-inline -c -o "$part.o" - <<-END
		int f0(int *), f1(int), f2(int), f3(int), f4(int);
		static int work(long i) { int in[4]; in[i] = i; return f0(in); }
		int pick$part(int i) { switch (i) { case 0: return work(i); case 1: return f1(i);
			case 2: return f2(i); case 3: return f3(i); case 4: return f4(i); } return 0; }
	END
done
gcc -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro 0.o 1.o -o twins
# The file is its own .dwo, or its own package.
build clang -g -gsplit-dwarf -Xclang -split-dwarf-output -Xclang own.dwo -o split
llvm-dwp own.dwo -o own.dwp
for from in dwo dwp; do
	cp split "$from"
	for section in $(objdump -h "own.$from" | grep -o '\.debug_[a-z_.]*'); do
		llvm-objcopy --dump-section "$section=part" "own.$from" /dev/null
		llvm-objcopy --add-section "$section=part" "$from"
	done
done
llvm-objcopy --strip-sections dwarf bare
objcopy -S --rename-section .eh_frame=.other dwarf renamed
objcopy -S --add-gnu-debuglink=dwarf dwarf linked
objcopy --only-keep-debug -R '.debug*' dwarf symbols
xz -0 symbols
objcopy -S --add-section .gnu_debugdata=symbols.xz dwarf mini
# A Go 1.2 table of one function, from 0x200 to 0x400.
{
	printf '\373\377\377\377\0\0\1\10\1\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\50\0\0\0\0\0\0\0'
	printf '\0\4\0\0\0\0\0\0\0\2\0\0\0\0\0\0\64\0\0\0main.main\0%32s' ''
} >table
objcopy -S --add-section .gopclntab=table dwarf go
# An archive, whose member starts on its second page.
{
	printf 'PK%4094s' ''
	cat linked
} >archive
rm symbols.xz table part own.dwo own.dwp 0.o 1.o
