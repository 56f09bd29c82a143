#include "textflag.h"

// Moves the next eight numbers into the 32-bit lanes of Y0.
#define NEXT_GROUP \
	VMOVDQU     (SI), X0              \
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0 \
	ADDQ        BX, SI                \
	VPSHUFB     Y10, Y0, Y0           \
	VPSRLVD     Y11, Y0, Y0           \
	VPAND       Y12, Y0, Y0

#define SCALE_LANES \
	VPMULLD Y14, Y0, Y0 \
	VPADDD  Y13, Y0, Y0

// Keeps the bits of each lane that Y9 has, as 16-bit numbers in X0.
#define NARROW_LANES \
	VPAND        Y9, Y0, Y0 \
	VEXTRACTI128 $1, Y0, X1 \
	VPACKUSDW    X1, X0, X0

// func unpackAVX2(dst unsafe.Pointer, src *byte, groups, width int, plan *lanePlan, base, step uint64, size int)
TEXT ·unpackAVX2(SB), NOSPLIT, $0-64
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         width+24(FP), BX
	MOVQ         plan+32(FP), AX
	VMOVDQU      (AX), Y10
	VMOVDQU      32(AX), Y11
	MOVQ         BX, DX
	SHRQ         $1, DX
	MOVQ         BX, CX
	MOVQ         $1, AX
	SHLQ         CX, AX
	DECQ         AX
	VMOVQ        AX, X12
	VPBROADCASTD X12, Y12
	MOVQ         groups+16(FP), CX
	MOVQ         base+40(FP), AX
	VMOVQ        AX, X13
	MOVQ         step+48(FP), AX
	VMOVQ        AX, X14
	MOVQ         size+56(FP), AX
	CMPQ         AX, $8
	JEQ          wide
	VPBROADCASTD X13, Y13
	VPBROADCASTD X14, Y14
	VPCMPEQD     Y9, Y9, Y9
	VPSRLD       $16, Y9, Y9
	CMPQ         AX, $4
	JEQ          loop32
	CMPQ         AX, $2
	JEQ          loop16
	VPSRLD       $8, Y9, Y9

loop8:
	NEXT_GROUP
	SCALE_LANES
	NARROW_LANES
	VPACKUSWB X0, X0, X0
	VMOVQ     X0, (DI)
	ADDQ      $8, DI
	DECQ      CX
	JNZ       loop8
	VZEROUPPER
	RET

loop16:
	NEXT_GROUP
	SCALE_LANES
	NARROW_LANES
	VMOVDQU X0, (DI)
	ADDQ    $16, DI
	DECQ    CX
	JNZ     loop16
	VZEROUPPER
	RET

loop32:
	NEXT_GROUP
	SCALE_LANES
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	DECQ    CX
	JNZ     loop32
	VZEROUPPER
	RET

wide:
	VPBROADCASTQ X13, Y13
	VPBROADCASTQ X14, Y14

loop64:
	NEXT_GROUP
	VEXTRACTI128 $1, Y0, X1
	VPMOVZXDQ    X0, Y0
	VPMOVZXDQ    X1, Y1
	VPMULUDQ     Y14, Y0, Y0
	VPMULUDQ     Y14, Y1, Y1
	VPADDQ       Y13, Y0, Y0
	VPADDQ       Y13, Y1, Y1
	VMOVDQU      Y0, (DI)
	VMOVDQU      Y1, 32(DI)
	ADDQ         $64, DI
	DECQ         CX
	JNZ          loop64
	VZEROUPPER
	RET

// func maxAVX2(values *uint32, count int) uint32
TEXT ·maxAVX2(SB), NOSPLIT, $0-20
	MOVQ  values+0(FP), SI
	MOVQ  count+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

loop:
	VPMAXUD      (SI), Y0, Y0
	VPMAXUD      32(SI), Y1, Y1
	ADDQ         $64, SI
	SUBQ         $16, CX
	JNZ          loop
	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET

// func divideAVX2(dst *float64, src *uint64, count int, divisor float64)
//
// AVX2 cannot convert 64-bit integers. Adding one to the bits of 1.5 × 2^52 gives that float plus it.
TEXT ·divideAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         count+16(FP), CX
	VBROADCASTSD divisor+24(FP), Y2
	MOVQ         $0x4338000000000000, AX
	VMOVQ        AX, X1
	VPBROADCASTQ X1, Y1

loop:
	VPADDQ  (SI), Y1, Y0
	VSUBPD  Y1, Y0, Y0
	VDIVPD  Y2, Y0, Y0
	VMOVUPD Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $4, CX
	JNZ     loop
	VZEROUPPER
	RET

// Takes four values into the least and the greatest, and counts in Y4 those that equal the one before.
#define SURVEY(offset, least, most) \
	VMOVDQU   (offset+8)(SI), Y5    \
	VPCMPEQQ  offset(SI), Y5, Y6    \
	VPSUBQ    Y6, Y4, Y4            \
	VPCMPGTQ  Y5, least, Y6         \
	VBLENDVPD Y6, Y5, least, least  \
	VPCMPGTQ  most, Y5, Y7          \
	VBLENDVPD Y7, Y5, most, most

// func surveyAVX2(values *int64, count int, lanes unsafe.Pointer)
TEXT ·surveyAVX2(SB), NOSPLIT, $0-24
	MOVQ         values+0(FP), SI
	MOVQ         count+8(FP), CX
	MOVQ         lanes+16(FP), DI
	VPBROADCASTQ (SI), Y0
	VMOVDQA      Y0, Y1
	VMOVDQA      Y0, Y2
	VMOVDQA      Y0, Y3
	VPXOR        Y4, Y4, Y4

loop:
	SURVEY(0, Y0, Y2)
	SURVEY(32, Y1, Y3)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     loop
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	VMOVDQU Y4, 128(DI)
	VZEROUPPER
	RET
