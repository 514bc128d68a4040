//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func indexVector(p *probe, text string) int
TEXT ·indexVector(SB), NOSPLIT, $0-32
	MOVQ  p+0(FP), AX
	MOVQ  text_base+8(FP), SI
	MOVQ  text_len+16(FP), DX
	MOVOU probe_bytes(AX), X0
	MOVOU probe_bytes+16(AX), X1
	MOVOU probe_bytes+32(AX), X2
	MOVOU probe_caseBit(AX), X3
	MOVQ  probe_middle(AX), R8
	MOVQ  probe_last(AX), R9
	SUBQ  R9, DX
	SUBQ  $16, DX                // where the last 16 places start
	ADDQ  SI, R8
	ADDQ  SI, R9
	XORQ  CX, CX

try:
	MOVOU    (SI)(CX*1), X4
	MOVOU    (R8)(CX*1), X5
	MOVOU    (R9)(CX*1), X6
	POR      X3, X4
	POR      X3, X5
	POR      X3, X6
	PCMPEQB  X0, X4
	PCMPEQB  X1, X5
	PCMPEQB  X2, X6
	PAND     X5, X4
	PAND     X6, X4
	PMOVMSKB X4, AX
	TESTL    AX, AX
	JNZ      found
	CMPQ     CX, DX
	JEQ      missing

	// The last step is a short one, so that nothing past the text is read.
	ADDQ    $16, CX
	CMPQ    CX, DX
	CMOVQGT DX, CX
	JMP     try

found:
	BSFL AX, AX
	ADDQ CX, AX
	MOVQ AX, ret+24(FP)
	RET

missing:
	MOVQ $-1, ret+24(FP)
	RET
