#include "textflag.h"

// func keepNonZeroAVX2(set *uint64, values *uint8, words int)
TEXT ·keepNonZeroAVX2(SB), NOSPLIT, $0-24
	MOVQ  set+0(FP), DI
	MOVQ  values+8(FP), SI
	MOVQ  words+16(FP), CX
	VPXOR Y2, Y2, Y2

loop:
	VPCMPEQB  (SI), Y2, Y0
	VPCMPEQB  32(SI), Y2, Y1
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	NOTQ      AX
	ANDQ      AX, (DI)
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET

// func listOnesAVX2(dst *uint32, set *uint64, bytes int, table *[256][8]uint8)
TEXT ·listOnesAVX2(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         set+8(FP), SI
	MOVQ         bytes+16(FP), CX
	MOVQ         table+24(FP), DX
	VPXOR        Y1, Y1, Y1
	MOVQ         $8, AX
	VMOVQ        AX, X2
	VPBROADCASTD X2, Y2

loop:
	MOVBQZX   (SI), AX
	VPMOVZXBD (DX)(AX*8), Y0
	VPADDD    Y1, Y0, Y0
	VMOVDQU   Y0, (DI)
	POPCNTQ   AX, AX
	LEAQ      (DI)(AX*4), DI
	VPADDD    Y2, Y1, Y1
	INCQ      SI
	DECQ      CX
	JNZ       loop
	VZEROUPPER
	RET
