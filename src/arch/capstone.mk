# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Capstone prints arm64 instructions. Its tables for the other architectures would be relocated at
# every start, which takes megabytes, so it is linked statically and they are left out.
CAPSTONE_UNUSED := ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x X86 XCore
LIBS += $(foreach name,$(CAPSTONE_UNUSED:=_global_init) $(CAPSTONE_UNUSED:=_option), \
	-Xlinker --defsym=$(name)=0) -l:libcapstone.a
