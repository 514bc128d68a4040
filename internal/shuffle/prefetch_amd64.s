//go:build !purego

#include "textflag.h"

// func prefetch(base unsafe.Pointer, extents []extent)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ  base+0(FP), DI
	MOVQ  extents_base+8(FP), SI
	MOVQ  extents_len+16(FP), CX
	TESTQ CX, CX
	JZ    done

next:
	MOVL       (SI), AX  // offset
	MOVL       4(SI), BX // length
	ADDQ       DI, AX
	PREFETCHT0 (AX)
	PREFETCHT0 (AX)(BX*1)
	SHRL       $1, BX
	PREFETCHT0 (AX)(BX*1)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        next

done:
	RET

// func prefetchToWrite(base unsafe.Pointer, offset int)
TEXT ·prefetchToWrite(SB), NOSPLIT, $0-16
	MOVQ       base+0(FP), DI
	ADDQ       offset+8(FP), DI
	PREFETCHT0 (DI)
	PREFETCHT0 64(DI)
	RET

// func prefetchEach(base unsafe.Pointer, numbers []uint32, stride int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ  base+0(FP), DI
	MOVQ  numbers_base+8(FP), SI
	MOVQ  numbers_len+16(FP), CX
	MOVQ  stride+32(FP), DX
	LEAQ  (SI)(CX*4), SI
	NEGQ  CX
	JZ    done

next:
	MOVL       (SI)(CX*4), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	INCQ       CX
	JNZ        next

done:
	RET
