//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func runGuess(lookup *guess) (missed int)
TEXT ·runGuess(SB), NOSPLIT, $0-16
	MOVQ  lookup+0(FP), R15
	MOVQ  guess_keys(R15), DI
	MOVQ  guess_index(R15), R8
	MOVQ  guess_rows(R15), R9
	MOVQ  guess_homeMask(R15), R10
	MOVQ  guess_stride(R15), R11
	MOVQ  Keys_Len(DI), CX
	XORL  DX, DX
	TESTQ CX, CX
	JZ    done

	MOVQ $const_mixFirst, R12
	MOVQ $const_mixSecond, R13
	LEAQ Keys_packed(DI), SI
	XORL BX, BX

hash:
	MOVQ       (SI), AX
	MOVQ       8(SI), DX
	XORQ       R12, AX
	XORQ       R13, DX
	MULQ       DX
	XORQ       DX, AX
	MOVQ       AX, Keys_hashes(DI)(BX*8)
	SHRQ       $32, AX
	ANDL       R10, AX
	PREFETCHT0 (R8)(AX*4)
	ADDQ       $16, SI
	INCQ       BX
	CMPQ       BX, CX
	JLT        hash

	XORL BX, BX

choose:
	MOVL       Keys_hashes+4(DI)(BX*8), DX
	ANDL       R10, DX
	MOVL       (R8)(DX*4), AX
	MOVL       Keys_hashes(DI)(BX*8), R12
	XORL       AX, R12
	CMPL       R12, $const_rowMask
	CMOVLHI    4(R8)(DX*4), AX
	ANDL       $const_rowMask, AX
	MOVL       AX, Keys_Rows(DI)(BX*4)
	IMULQ      R11, AX
	PREFETCHT0 (R9)(AX*1)
	INCQ       BX
	CMPQ       BX, CX
	JLT        choose

	MOVQ guess_missed(R15), R8
	LEAQ Keys_packed(DI), SI
	XORL BX, BX
	XORL DX, DX

check:
	MOVL  Keys_Rows(DI)(BX*4), AX
	IMULQ R11, AX
	MOVQ  (R9)(AX*1), R12
	MOVQ  8(R9)(AX*1), R13
	XORQ  (SI), R12
	XORQ  8(SI), R13
	MOVW  BX, (R8)(DX*2)
	ORQ   R13, R12
	NEGQ  R12               // which sets the carry unless it is zero
	ADCQ  $0, DX
	ADDQ  $16, SI
	INCQ  BX
	CMPQ  BX, CX
	JLT   check

done:
	MOVQ DX, missed+8(FP)
	RET
