arch_sources = files('effect.c', 'instruction.c', 'operands.c', 'patterns.c', 'stub.c')
arch_needs = compiler.find_library('Zydis')
# What libbpf calls this architecture, and what libseccomp calls its 32-bit programs.
arch_bpf = 'x86'
arch_32bit = 'x86'
