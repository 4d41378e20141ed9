arch_sources = files('effect.c', 'instruction.c', 'operands.c')
