#include "probes/intrinsics.h"

#include "base/text.h"

enum { JAVA_8_VERSION = 52 };

static const struct {
    const char *class_name, *methods;
} intrinsics[] = {
    { "java.lang.Math", "abs sin cos tan atan2 sqrt log log10 pow exp min max *Exact" },
    { "java.lang.Boolean", "valueOf booleanValue" },
    { "java.lang.Byte", "valueOf byteValue" },
    { "java.lang.Character", "valueOf charValue reverseBytes" },
    { "java.lang.Short", "valueOf shortValue reverseBytes" },
    { "java.lang.Float", "valueOf floatValue floatToIntBits" },
    { "java.lang.Double", "valueOf doubleValue doubleToLongBits" },
    { "java.lang.String", "<init> compareTo indexOf equals" },
    { "java.lang.StringBu*er", "<init> append toString" },
    { "java.lang.reflect.Method", "invoke" },
    { "java.util.Arrays", "copyOf copyOfRange equals" },
    { "java.nio.Buffer", "checkIndex" },
    { "java.math.BigInteger", "multiplyToLen impl*" },
    { "sun.nio.cs.ISO_8859_1$Encoder", "*ISOArray" },
    { "sun.security.provider.SHA*", "implCompress*" },
    { "sun.security.provider.DigestBase", "implCompressMultiBlock*" },
    { "com.sun.crypto.provider.AESCrypt", "*cryptBlock" },
    { "com.sun.crypto.provider.CipherBlockChaining", "*crypt" },
    { "com.sun.crypto.provider.GHASH", "processBlocks" },
};

void intrinsics_mark(ClassFile *file, const char *class_name)
{
    for (size_t row = 0; row < G_N_ELEMENTS(intrinsics) && file->version <= JAVA_8_VERSION; row++) {
        if (!text_matches(intrinsics[row].class_name, class_name))
            continue;
        g_auto(GStrv) names = g_strsplit(intrinsics[row].methods, " ", -1);
        for (guint i = 0; i < file->methods->len; i++) {
            ClassMethod *method = &g_array_index(file->methods, ClassMethod, i);
            method->intrinsic |= text_matches_any(names, method->name);
        }
    }
}
