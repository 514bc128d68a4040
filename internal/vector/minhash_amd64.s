//go:build !purego

#include "textflag.h"

// Y14 has the value in every lane.
#define LOWER(factors, minima) VPMULLD Y14, factors, Y15; VPMINUD Y15, minima, minima

// func minHashAVX2(minima, factors *[56]uint32, values []uint32)
TEXT ·minHashAVX2(SB), NOSPLIT, $0-40
	MOVQ minima+0(FP), DI
	MOVQ factors+8(FP), AX
	MOVQ values_base+16(FP), SI
	MOVQ values_len+24(FP), CX
	VMOVDQU 0(DI), Y0
	VMOVDQU 32(DI), Y1
	VMOVDQU 64(DI), Y2
	VMOVDQU 96(DI), Y3
	VMOVDQU 128(DI), Y4
	VMOVDQU 160(DI), Y5
	VMOVDQU 192(DI), Y6
	VMOVDQU 0(AX), Y7
	VMOVDQU 32(AX), Y8
	VMOVDQU 64(AX), Y9
	VMOVDQU 96(AX), Y10
	VMOVDQU 128(AX), Y11
	VMOVDQU 160(AX), Y12
	VMOVDQU 192(AX), Y13

next:
	VPBROADCASTD (SI), Y14
	LOWER(Y7, Y0)
	LOWER(Y8, Y1)
	LOWER(Y9, Y2)
	LOWER(Y10, Y3)
	LOWER(Y11, Y4)
	LOWER(Y12, Y5)
	LOWER(Y13, Y6)
	ADDQ $4, SI
	DECQ CX
	JNZ  next

	VMOVDQU Y0, 0(DI)
	VMOVDQU Y1, 32(DI)
	VMOVDQU Y2, 64(DI)
	VMOVDQU Y3, 96(DI)
	VMOVDQU Y4, 128(DI)
	VMOVDQU Y5, 160(DI)
	VMOVDQU Y6, 192(DI)
	VZEROUPPER
	RET
