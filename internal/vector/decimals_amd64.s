//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SPREAD fills each four bytes of a register with a constant.
#define SPREAD(constant, register) \
	MOVL         constant, AX; \
	VMOVD        AX, X0; \
	VPBROADCASTD X0, register

// func decimalsAVX2(dst []int64, cells []string, point byte, moves *[16][32]shuffle) (count int)
TEXT ·decimalsAVX2(SB), NOSPLIT, $0-72
	MOVQ         dst_base+0(FP), DI
	MOVQ         cells_base+24(FP), SI
	MOVQ         cells_len+32(FP), R8
	MOVQ         moves+56(FP), R9
	VPBROADCASTB point+48(FP), X2
	SPREAD($0x30303030, X3)         // '0'
	SPREAD($0x09090909, X4)
	SPREAD($0x010a010a, X5)         // 10 and 1, as bytes
	SPREAD($0x00010064, X6)         // 100 and 1, as pairs of bytes
	SPREAD($0x00012710, X7)         // 10000 and 1
	XORL         CX, CX
	TESTQ        R8, R8
	JZ           done

cell:
	MOVQ  (SI), R10
	MOVQ  8(SI), R11
	XORL  AX, AX
	TESTQ R11, R11
	JZ    store

	// Step over a minus. R12 is then all ones, and otherwise zero.
	MOVBLZX (R10), R12
	XORL    $'-', R12
	DECQ    R12
	SARQ    $63, R12
	SUBQ    R12, R10
	ADDQ    R12, R11
	LEAQ    -1(R11), DX
	CMPQ    DX, $const_MaxDecimal
	JCC     done
	MOVL    R10, AX
	ANDL    $(const_smallestPage-1), AX
	CMPL    AX, $(const_smallestPage-const_MaxDecimal)
	JHI     done

	// BX is where the point is, or else the size.
	VMOVDQU   (R10), X0
	VPCMPEQB  X0, X2, X1
	VPMOVMSKB X1, BX
	BTSL      R11, BX
	TZCNTL    BX, BX

	// Move the digits to the last lanes, and check that none is more than nine.
	SHLL     $5, DX
	ADDL     BX, DX
	ADDL     DX, DX
	VPSUBB   X3, X0, X0
	VPSHUFB  (R9)(DX*8), X0, X0
	VPSUBUSB X4, X0, X1
	VPTEST   X1, X1
	JNZ      done

	// Join them in twos, fours and eights, and then the two eights.
	VPMADDUBSW X5, X0, X0
	VPMADDWD   X6, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X7, X0, X0
	VMOVQ      X0, DX
	MOVL       DX, AX
	SHRQ       $32, DX
	IMULQ      $100000000, AX
	ADDQ       DX, AX
	XORQ       R12, AX
	SUBQ       R12, AX

	// One more than the scale is the size from the point on, or 1 if there is none.
	SHLQ $const_ScaleBits, AX
	SUBL BX, R11
	CMPL R11, $1
	ADCQ R11, AX

store:
	MOVQ AX, (DI)(CX*8)
	ADDQ $16, SI
	INCQ CX
	CMPQ CX, R8
	JLT  cell

done:
	MOVQ CX, count+64(FP)
	RET

// CHECK_CELL gathers bits in DX, of which some above the lowest three are set unless the cell has one to eight bytes, and
// eight can be loaded from its start.
#define CHECK_CELL(offset, start, size) \
	MOVQ offset(SI), start; \
	MOVQ offset+8(SI), size; \
	LEAQ -1(size), AX; \
	ORQ  AX, DX; \
	LEAQ 7(start), AX; \
	XORQ start, AX; \
	ANDL $const_smallestPage, AX; \
	ORQ  AX, DX

// LOAD_CELL replaces start with the cell's digits, in the last lanes of a word.
#define LOAD_CELL(start, size) \
	MOVQ  (start), start; \
	XORQ  R15, start; \
	IMULL $-8, size; \
	SHLXQ size, start, start

// func smallWholesAVX2(dst []int64, cells []string) (count int)
TEXT ·smallWholesAVX2(SB), NOSPLIT, $0-56
	MOVQ   dst_base+0(FP), DI
	MOVQ   cells_base+24(FP), SI
	MOVQ   $0x3030303030303030, R15
	SPREAD($0x09090909, Y4)
	SPREAD($0x010a010a, Y5)
	SPREAD($0x00010064, Y6)
	SPREAD($10000, Y7)
	SPREAD($1, Y8)
	VPSRLQ $32, Y8, Y8 // one, in each word
	XORL   CX, CX

four:
	LEAQ 4(CX), AX
	CMPQ AX, cells_len+32(FP)
	JGT  done
	XORL DX, DX
	CHECK_CELL(0, R8, R9)
	CHECK_CELL(16, R10, R11)
	CHECK_CELL(32, R12, R13)
	CHECK_CELL(48, R14, BX)
	CMPQ DX, $7
	JHI  done

	LOAD_CELL(R8, R9)
	LOAD_CELL(R10, R11)
	LOAD_CELL(R12, R13)
	LOAD_CELL(R14, BX)
	VMOVQ       R8, X0
	VPINSRQ     $1, R10, X0, X0
	VMOVQ       R12, X1
	VPINSRQ     $1, R14, X1, X1
	VINSERTI128 $1, X1, Y0, Y0
	VPSUBUSB    Y4, Y0, Y1
	VPTEST      Y1, Y1
	JNZ         done

	VPMADDUBSW Y5, Y0, Y0
	VPMADDWD   Y6, Y0, Y0
	VPSRLQ     $32, Y0, Y1
	VPMULUDQ   Y7, Y0, Y0
	VPADDQ     Y1, Y0, Y0
	VPSLLQ     $const_ScaleBits, Y0, Y0
	VPADDQ     Y8, Y0, Y0
	VMOVDQU    Y0, (DI)(CX*8)
	ADDQ       $64, SI
	ADDQ       $4, CX
	JMP        four

done:
	VZEROUPPER
	MOVQ CX, count+48(FP)
	RET
