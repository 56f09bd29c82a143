#include "textflag.h"

// CANDIDATES sets a bit of DX for each of the 32 places from AX on where all three bytes match.
#define CANDIDATES \
	VPOR      (SI)(AX*1), Y3, Y4 \
	VPOR      (R8)(AX*1), Y3, Y5 \
	VPOR      (R9)(AX*1), Y3, Y6 \
	VPCMPEQB  Y0, Y4, Y4         \
	VPCMPEQB  Y1, Y5, Y5         \
	VPCMPEQB  Y2, Y6, Y6         \
	VPAND     Y4, Y5, Y5         \
	VPAND     Y5, Y6, Y6         \
	VPMOVMSKB Y6, DX             \
	TESTL     DX, DX

// func indexCandidate(text *byte, places int, needle *byte, last int, mask uint64) int
TEXT ·indexCandidate(SB), NOSPLIT, $0-48
	MOVQ         text+0(FP), SI
	MOVQ         places+8(FP), CX
	MOVQ         needle+16(FP), DI
	MOVQ         last+24(FP), R9
	MOVQ         mask+32(FP), AX
	LEAQ         1(R9), R8
	SHRQ         $1, R8
	VMOVQ        AX, X3
	VPBROADCASTB X3, Y3
	VPBROADCASTB (DI), Y0
	VPBROADCASTB (DI)(R8*1), Y1
	VPBROADCASTB (DI)(R9*1), Y2
	VPOR         Y3, Y0, Y0
	VPOR         Y3, Y1, Y1
	VPOR         Y3, Y2, Y2
	ADDQ         SI, R8
	ADDQ         SI, R9
	SUBQ         $32, CX
	XORQ         AX, AX

	PCALIGN $32

loop:
	CANDIDATES
	JNZ  found
	ADDQ $32, AX
	CMPQ AX, CX
	JLT  loop

	// The last block overlaps the one before, so nothing past the text is read.
	MOVQ CX, AX
	CANDIDATES
	JNZ  found
	VZEROUPPER
	MOVQ $-1, ret+40(FP)
	RET

found:
	BSFL DX, DX
	ADDQ DX, AX
	VZEROUPPER
	MOVQ AX, ret+40(FP)
	RET
