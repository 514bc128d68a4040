//go:build !purego

#include "textflag.h"

// func markByVector(marks []byte, text string, set *byteSet) int
TEXT ·markByVector(SB), NOSPLIT, $0-56
	MOVQ       marks_base+0(FP), DI
	MOVQ       text_base+24(FP), SI
	MOVQ       text_len+32(FP), CX
	MOVQ       set+40(FP), AX
	MOVQ       0(AX), X0
	MOVQ       8(AX), X1
	MOVQ       16(AX), X2
	PUNPCKLQDQ X0, X0
	PUNPCKLQDQ X1, X1
	PUNPCKLQDQ X2, X2
	ANDQ       $-16, CX
	MOVQ       CX, ret+48(FP)
	JZ         done

sixteen:
	MOVOU    (SI), X3
	MOVO     X3, X4
	MOVO     X3, X5
	PCMPEQB  X0, X3
	PCMPEQB  X1, X4
	PCMPEQB  X2, X5
	POR      X4, X3
	POR      X5, X3
	PMOVMSKB X3, AX
	MOVW     AX, (DI)
	ADDQ     $16, SI
	ADDQ     $2, DI
	SUBQ     $16, CX
	JNZ      sixteen

done:
	RET
