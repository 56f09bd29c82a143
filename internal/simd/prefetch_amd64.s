#include "textflag.h"

// func Prefetch(data []byte, places []uint32)
TEXT ·Prefetch(SB), NOSPLIT, $0-48
	MOVQ data_base+0(FP), DI
	MOVQ places_base+24(FP), SI
	MOVQ places_len+32(FP), CX
	TESTQ CX, CX
	JZ   done

next:
	MOVL       (SI), AX
	PREFETCHT0 (DI)(AX*1)
	PREFETCHT0 63(DI)(AX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        next

done:
	RET
