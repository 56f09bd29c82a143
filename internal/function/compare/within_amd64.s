#include "textflag.h"

// Packing works within 128-bit lanes; this order puts groups of four bytes back in sequence.
DATA order<>+0(SB)/8, $0x0000000400000000
DATA order<>+8(SB)/8, $0x0000000500000001
DATA order<>+16(SB)/8, $0x0000000600000002
DATA order<>+24(SB)/8, $0x0000000700000003
GLOBL order<>(SB), RODATA|NOPTR, $32

// Y10 is the bias, Y11 the limit, Y12 the flip and Y13 ones.
#define TEST(SUB, GREATER, at, mask) \
	VMOVDQU at(SI), mask; \
	SUB     Y10, mask, mask; \
	GREATER Y11, mask, mask

// Eight 64-bit values to eight 32-bit masks.
#define TEST64(at, mask) \
	TEST(VPSUBQ, VPCMPGTQ, at, mask); \
	TEST(VPSUBQ, VPCMPGTQ, (at+32), Y4); \
	VSHUFPS $0x88, Y4, mask, mask; \
	VPERMQ  $0xD8, mask, mask

#define PACK32 \
	VPACKSSDW Y1, Y0, Y0; \
	VPACKSSDW Y3, Y2, Y2; \
	VPACKSSWB Y2, Y0, Y0; \
	VPERMD    Y0, Y14, Y0

#define STORE(read, loop) \
	VPAND   Y13, Y0, Y0; \
	VPXOR   Y12, Y0, Y0; \
	VMOVDQU Y0, (DI); \
	ADDQ    $read, SI; \
	ADDQ    $32, DI; \
	DECQ    CX; \
	JNZ     loop; \
	JMP     done

// func outsideAVX2(dst, src *byte, blocks, width int, bias, limit uint64, flip uint8)
TEXT ·outsideAVX2(SB), NOSPLIT, $0-49
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         blocks+16(FP), CX
	MOVQ         width+24(FP), DX
	MOVQ         bias+32(FP), AX
	VMOVQ        AX, X10
	MOVQ         limit+40(FP), AX
	VMOVQ        AX, X11
	MOVBQZX      flip+48(FP), AX
	VMOVQ        AX, X12
	VPBROADCASTB X12, Y12
	VPCMPEQB     Y13, Y13, Y13
	VPABSB       Y13, Y13
	VMOVDQU      order<>(SB), Y14
	CMPQ         DX, $8
	JEQ          quads
	CMPQ         DX, $2
	JGT          doubles
	JEQ          words

	VPBROADCASTB X10, Y10
	VPBROADCASTB X11, Y11

loop8:
	TEST(VPSUBB, VPCMPGTB, 0, Y0)
	STORE(32, loop8)

words:
	VPBROADCASTW X10, Y10
	VPBROADCASTW X11, Y11

loop16:
	TEST(VPSUBW, VPCMPGTW, 0, Y0)
	TEST(VPSUBW, VPCMPGTW, 32, Y1)
	VPACKSSWB Y1, Y0, Y0
	VPERMQ    $0xD8, Y0, Y0
	STORE(64, loop16)

doubles:
	VPBROADCASTD X10, Y10
	VPBROADCASTD X11, Y11

loop32:
	TEST(VPSUBD, VPCMPGTD, 0, Y0)
	TEST(VPSUBD, VPCMPGTD, 32, Y1)
	TEST(VPSUBD, VPCMPGTD, 64, Y2)
	TEST(VPSUBD, VPCMPGTD, 96, Y3)
	PACK32
	STORE(128, loop32)

quads:
	VPBROADCASTQ X10, Y10
	VPBROADCASTQ X11, Y11

loop64:
	TEST64(0, Y0)
	TEST64(64, Y1)
	TEST64(128, Y2)
	TEST64(192, Y3)
	PACK32
	STORE(256, loop64)

done:
	VZEROUPPER
	RET
