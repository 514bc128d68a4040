//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func markAVX2(words []uint64, text string, low, span byte) (found bool)
TEXT ·markAVX2(SB), NOSPLIT, $0-49
	MOVQ         words_base+0(FP), DI
	MOVQ         words_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVBLZX      low+40(FP), AX
	MOVBLZX      span+41(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	XORL         DX, DX
	TESTQ        CX, CX
	JZ           done
	TESTL        BX, BX
	JNZ          word
	LEAQ         (DI)(CX*8), DI
	NEGQ         CX

	// A range of one byte is the usual one, and takes half the work.
equal:
	VPCMPEQB  (SI), Y0, Y2
	VPCMPEQB  32(SI), Y0, Y3
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	MOVQ      AX, (DI)(CX*8)
	ORQ       AX, DX
	ADDQ      $64, SI
	INCQ      CX
	JNZ       equal
	JMP       done

word:
	// A byte is in the range if, once low is taken from it, it is the lesser of itself and span.
	VMOVDQU   (SI), Y2
	VMOVDQU   32(SI), Y3
	VPSUBB    Y0, Y2, Y2
	VPSUBB    Y0, Y3, Y3
	VPMINUB   Y1, Y2, Y4
	VPMINUB   Y1, Y3, Y5
	VPCMPEQB  Y2, Y4, Y2
	VPCMPEQB  Y3, Y5, Y3
	VPMOVMSKB Y2, AX
	VPMOVMSKB Y3, BX
	MOVL      AX, (DI)
	MOVL      BX, 4(DI)
	ORL       AX, DX
	ORL       BX, DX
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       word

done:
	VZEROUPPER
	TESTQ DX, DX
	SETNE found+48(FP)
	RET

// STORE writes the position of the lowest bit of AX, and clears that bit. If there is none, it writes rubbish.
#define STORE(offset) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   R9, BX; \
	MOVL   BX, offset(R10)

// func positionsBMI(dst []uint32, words []uint64) (count int)
TEXT ·positionsBMI(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ words_base+24(FP), SI
	MOVQ words_len+32(FP), CX
	SUBQ $const_Slack, R8
	XORL DX, DX // the count
	XORL R9, R9 // the position of the word's first bit

word:
	DECQ    CX
	JS      done
	CMPQ    DX, R8
	JGT     done
	MOVQ    (SI), AX
	LEAQ    (DI)(DX*4), R10
	POPCNTQ AX, R11
	ADDQ    R11, DX

	// Storing several at a time, needed or not, makes the number of rounds much the same for each word of a text.
	STORE(0)
	STORE(4)
	STORE(8)
	STORE(12)
	SUBQ $4, R11
	JLE  next

more:
	STORE(16)
	STORE(20)
	STORE(24)
	STORE(28)
	STORE(32)
	STORE(36)
	STORE(40)
	STORE(44)
	STORE(48)
	STORE(52)
	ADDQ $40, R10
	SUBQ $10, R11
	JGT  more

next:
	ADDQ $8, SI
	ADDL $64, R9
	JMP  word

done:
	MOVQ DX, count+48(FP)
	RET

// What makes a letter lower case; what then moves 'a' to the least signed byte; and where that moves the one after 'z'.
DATA  letterConstants<>+0(SB)/4, $0x20202020
DATA  letterConstants<>+4(SB)/4, $0x1f1f1f1f
DATA  letterConstants<>+8(SB)/4, $0x9a9a9a9a
GLOBL letterConstants<>(SB), RODATA|NOPTR, $12

// func lettersAVX2(text string) (letters uint64, ascii bool)
TEXT ·lettersAVX2(SB), NOSPLIT, $0-25
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	VPBROADCASTD letterConstants<>+0(SB), Y0
	VPBROADCASTD letterConstants<>+4(SB), Y1
	VPBROADCASTD letterConstants<>+8(SB), Y2
	VMOVDQU      (SI), Y3
	VMOVDQU      32(SI), Y4
	VPMOVMSKB    Y3, DX
	VPMOVMSKB    Y4, DI
	VPOR         Y0, Y3, Y3
	VPOR         Y0, Y4, Y4
	VPADDB       Y1, Y3, Y3
	VPADDB       Y1, Y4, Y4
	VPCMPGTB     Y3, Y2, Y3
	VPCMPGTB     Y4, Y2, Y4
	VPMOVMSKB    Y3, AX
	VPMOVMSKB    Y4, BX
	VZEROUPPER

	// Join the halves, and drop the bits of what follows the text.
	SHLQ  $32, BX
	SHLQ  $32, DI
	ORQ   BX, AX
	ORQ   DI, DX
	BZHIQ CX, AX, AX
	BZHIQ CX, DX, DX
	SETEQ ascii+24(FP)
	MOVQ  AX, letters+16(FP)
	RET

// func specialsAVX2(text string, most, a, b byte) (specials uint64)
TEXT ·specialsAVX2(SB), NOSPLIT, $0-32
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	VPBROADCASTB most+16(FP), Y0
	VPBROADCASTB a+17(FP), Y1
	VPBROADCASTB b+18(FP), Y2
	VMOVDQU      (SI), Y3
	VPMINUB      Y3, Y0, Y0
	VPCMPEQB     Y3, Y0, Y0
	VPCMPEQB     Y3, Y1, Y1
	VPCMPEQB     Y3, Y2, Y2
	VPOR         Y1, Y0, Y0
	VPOR         Y2, Y0, Y0
	VPMOVMSKB    Y0, AX
	VZEROUPPER
	BZHIQ        CX, AX, AX
	MOVQ         AX, specials+24(FP)
	RET
