/* What the capture and the unwinder know about x86-64. */
#pragma once

#define ARCH_NAME "x86_64"
/* For messages, and the ELF machines of its programs. */
#define ARCH_FAMILY "x86"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_ELF_MACHINE_32 EM_386
#define ARCH_RELOCATION_TLS_MODULE R_X86_64_DTPMOD64
/* Memory is readable or not in whole pieces of this size. For a page's size, ask the kernel. */
#define ARCH_PAGE_SIZE_MIN 4096UL
#define ARCH_CACHE_LINE 64
/* A function may use this much below its stack pointer, and its unwind rules may point there. */
#define ARCH_RED_ZONE 128UL
#define ARCH_BREAKPOINT 0xcc
#define ARCH_STACK_ALIGNMENT 16
#define ARCH_USER_CODE_SEGMENT_32 0x23

/* The kernel's signal frame: a return address, the ucontext, and above them the FPU's state. */
#define ARCH_SIGNAL_FRAME_TO_FPU 456
#define ARCH_SIGNAL_FPU_ALIGNMENT 64
#define ARCH_SIGNAL_FPU_MAX 12288
#define ARCH_UCONTEXT_REGISTERS 40
#define ARCH_UCONTEXT_SP 160
#define ARCH_UCONTEXT_FPU 224
/* Where the registers are in the two 32-bit frames, from just above the return address. */
#define ARCH_SIGNAL_REGISTERS_32 4
#define ARCH_RT_SIGNAL_REGISTERS_32 160

/* From the thread pointer: glibc's table of TLS blocks; its start of the thread's stack, and then
 * the size; and Go's `g`. */
#define ARCH_TLS_DTV 8
#define ARCH_TLS_STACK 0x690
#define ARCH_TLS_GO (-8)
/* The values of glibc's first pthread keys. */
#define ARCH_TLS_KEYS 0x318
#define ARCH_TLS_KEY_BYTES 16
#define ARCH_TLS_KEY_COUNT 32
/* A pointer to those of musl, a word each. */
#define ARCH_TLS_MUSL_KEYS 0x80

#define ARCH_SYSCALL_FUTEX 202
#define ARCH_SYSCALL_CLOCK_GETTIME 228

/* Of a thread's saved registers, the part that a probe's arguments may name: up to rsp. */
#define ARCH_PROBE_REGISTERS_BYTES 160
#define ARCH_DIRECT_CALL_SIZE 5
#define ARCH_CALL_SIZE_MAX 7
#define ARCH_INSTRUCTION_SIZE_MAX 15
#define ARCH_RESTORER_SIZE_MAX 9

/* In DWARF's order. */
enum arch_register {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_FP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_IP,
    REGISTER_COUNT,
};

/* Where Go code keeps its `g`. */
#define REGISTER_GO REGISTER_R14
/* HotSpot's interpreter. On its way into a method the first holds the caller's stack pointer, and
 * the last may hold the return address. On its way out, the second and the first do. */
#define REGISTER_JAVA_BYTECODE REGISTER_R13
#define REGISTER_JAVA_METHOD REGISTER_BX
#define REGISTER_JAVA_RETURN REGISTER_AX

/* Those that a callee preserves, beside the frame pointer. */
#define ARCH_PRESERVED_COUNT 5
#define ARCH_PRESERVED REGISTER_BX, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15

static inline _Bool arch_syscall_is_clone(long number, _Bool is_32bit)
{
    return number == 435 || number == (is_32bit ? 120 : 56);
}

/* Whether a syscall's exit hook would come too late, or never, for the stack that made the call:
 * sigreturn, exec and exit. */
static inline _Bool arch_syscall_leaves_stack(long number, _Bool is_32bit)
{
    if (is_32bit)
        return number == 119 || number == 173 || number == 11 || number == 358 || number == 1 ||
               number == 252;
    return number == 15 || number == 59 || number == 322 || number == 60 || number == 231;
}
