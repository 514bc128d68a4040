//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func markAVX2(words []uint64, text string, low, span byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-42
	MOVQ         words_base+0(FP), DI
	MOVQ         words_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	MOVBLZX      low+40(FP), AX
	MOVBLZX      span+41(FP), BX
	VMOVD        AX, X0
	VMOVD        BX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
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
	ADDQ      $64, SI
	ADDQ      $8, DI
	DECQ      CX
	JNZ       word

done:
	VZEROUPPER
	RET

// STORE writes the position of the lowest bit of AX, and clears that bit. If there is none, it writes rubbish.
#define STORE(offset) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   R9, BX; \
	MOVL   BX, offset(R10)

// STORE_BYTE writes the positions of the bits of one byte of the word, and rubbish after them, up to eight in all.
#define STORE_BYTE(index) \
	MOVBLZX   index(SI), AX; \
	VPMOVZXBD (R12)(AX*8), Y0; \
	POPCNTL   AX, AX; \
	VPADDD    Y1, Y0, Y0; \
	VPADDD    Y2, Y1, Y1; \
	VMOVDQU   Y0, (R10); \
	LEAQ      (R10)(AX*4), R10

// func positionsAVX2(dst []uint32, words []uint64, bitsOfByte *[256][8]byte) (count int)
TEXT ·positionsAVX2(SB), NOSPLIT, $0-64
	MOVL         $8, AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2

	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	MOVQ words_base+24(FP), SI
	MOVQ words_len+32(FP), CX
	MOVQ bitsOfByte+48(FP), R12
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

	// Either way takes the same steps whatever the bits are, and most words of a text go the same way.
	CMPL R11, $4
	JGT  dense
	STORE(0)
	STORE(4)
	STORE(8)
	STORE(12)
	JMP  next

dense:
	VMOVD        R9, X1
	VPBROADCASTD X1, Y1
	STORE_BYTE(0)
	STORE_BYTE(1)
	STORE_BYTE(2)
	STORE_BYTE(3)
	STORE_BYTE(4)
	STORE_BYTE(5)
	STORE_BYTE(6)
	STORE_BYTE(7)

next:
	ADDQ $8, SI
	ADDL $64, R9
	JMP  word

done:
	VZEROUPPER
	MOVQ DX, count+56(FP)
	RET

// What makes a letter lower case; what then moves 'a' to the least signed byte; and where that moves the one after 'z'.
DATA  letterConstants<>+0(SB)/4, $0x20202020
DATA  letterConstants<>+4(SB)/4, $0x1f1f1f1f
DATA  letterConstants<>+8(SB)/4, $0x9a9a9a9a
GLOBL letterConstants<>(SB), RODATA|NOPTR, $12

// func lettersAVX2(text string) (letters, high uint64)
TEXT ·lettersAVX2(SB), NOSPLIT, $0-32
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
	MOVQ  AX, letters+16(FP)
	MOVQ  DX, high+24(FP)
	RET

// HIGH_BITS gathers the high bit of each byte of Y0 and Y1, and then moves the next bit up in its place.
#define HIGH_BITS(register) \
	VPMOVMSKB Y0, register; \
	VPMOVMSKB Y1, DI; \
	VPADDB    Y0, Y0, Y0; \
	VPADDB    Y1, Y1, Y1; \
	SHLQ      $32, DI; \
	ORQ       DI, register

// func leadsAVX2(text string) (twoOrMore, threeOrMore uint64)
TEXT ·leadsAVX2(SB), NOSPLIT, $0-32
	MOVQ    text_base+0(FP), SI
	MOVQ    text_len+8(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	HIGH_BITS(AX)
	HIGH_BITS(BX)
	HIGH_BITS(DX)
	VZEROUPPER
	BZHIQ   CX, AX, AX
	ANDQ    BX, AX
	ANDQ    AX, DX
	MOVQ    AX, twoOrMore+16(FP)
	MOVQ    DX, threeOrMore+24(FP)
	RET

// NOTE_BYTES gathers the matches with a in Y4, those with b in Y5, and the least bytes, taken as signed, in Y6.
#define NOTE_BYTES(address) \
	VMOVDQU  address, Y3; \
	VPCMPEQB Y3, Y0, Y7; \
	VPCMPEQB Y3, Y1, Y8; \
	VPOR     Y7, Y4, Y4; \
	VPOR     Y8, Y5, Y5; \
	VPMINSB  Y3, Y6, Y6

// func holdsAVX2(text string, a, b, least byte) (hasA, hasB, hasOutlier bool)
TEXT ·holdsAVX2(SB), NOSPLIT, $0-27
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	VPBROADCASTB a+16(FP), Y0
	VPBROADCASTB b+17(FP), Y1
	VPBROADCASTB least+18(FP), Y2
	VPXOR        Y4, Y4, Y4
	VPXOR        Y5, Y5, Y5
	VMOVDQA      Y2, Y6
	LEAQ         -32(SI)(CX*1), CX

	// The text has at least 32 bytes. Its last 32 may overlap those before.
next:
	NOTE_BYTES((SI))
	ADDQ $32, SI
	CMPQ SI, CX
	JCS  next
	NOTE_BYTES((CX))

	VPCMPGTB Y6, Y2, Y6
	VPTEST   Y4, Y4
	SETNE    hasA+24(FP)
	VPTEST   Y5, Y5
	SETNE    hasB+25(FP)
	VPTEST   Y6, Y6
	SETNE    hasOutlier+26(FP)
	VZEROUPPER
	RET

// SPECIALS loads 32 bytes into Y3, and gives AX a bit for each that is at most Y0, or equal to Y1 or Y2.
#define SPECIALS(address) \
	VMOVDQU   address, Y3; \
	VPMINUB   Y3, Y0, Y4; \
	VPCMPEQB  Y3, Y4, Y4; \
	VPCMPEQB  Y3, Y1, Y5; \
	VPCMPEQB  Y3, Y2, Y6; \
	VPOR      Y5, Y4, Y4; \
	VPOR      Y6, Y4, Y4; \
	VPMOVMSKB Y4, AX

// func specialsAVX2(text string, most, a, b byte) (specials uint64)
TEXT ·specialsAVX2(SB), NOSPLIT, $0-32
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	VPBROADCASTB most+16(FP), Y0
	VPBROADCASTB a+17(FP), Y1
	VPBROADCASTB b+18(FP), Y2
	SPECIALS((SI))
	VZEROUPPER
	BZHIQ        CX, AX, AX
	MOVQ         AX, specials+24(FP)
	RET

// func markSpecialsAVX2(words []uint64, text string, most, a, b byte) (ascii bool)
TEXT ·markSpecialsAVX2(SB), NOSPLIT, $0-49
	MOVQ         words_base+0(FP), DI
	MOVQ         words_len+8(FP), CX
	MOVQ         text_base+24(FP), SI
	VPBROADCASTB most+40(FP), Y0
	VPBROADCASTB a+41(FP), Y1
	VPBROADCASTB b+42(FP), Y2
	VPXOR        Y7, Y7, Y7 // gathers the bits of all bytes
	TESTQ        CX, CX
	JZ           done

word:
	SPECIALS((SI))
	VPOR Y3, Y7, Y7
	MOVL AX, (DI)
	SPECIALS(32(SI))
	VPOR Y3, Y7, Y7
	MOVL AX, 4(DI)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  word

done:
	VPMOVMSKB Y7, AX
	VZEROUPPER
	TESTL     AX, AX
	SETEQ     ascii+48(FP)
	RET

// func lacksBMI(s *CharSet, text string, leads uint64) (lacking uint64)
TEXT ·lacksBMI(SB), NOSPLIT, $0-40
	MOVQ  s+0(FP), DI
	MOVQ  text_base+8(FP), SI
	MOVQ  leads+24(FP), R8
	XORL  DX, DX
	TESTQ R8, R8
	JZ    done

next:
	TZCNTQ  R8, CX
	MOVWLZX (SI)(CX*1), AX
	MOVBLZX 2(SI)(CX*1), BX
	ROLW    $8, AX
	SHRXQ   BX, (DI)(AX*8), AX
	TESTL   $1, AX
	JNZ     has
	BTSQ    CX, DX

has:
	BLSRQ R8, R8
	JNZ   next

done:
	MOVQ DX, lacking+32(FP)
	RET
