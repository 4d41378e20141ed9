/* The native half of Scenes.throughC(). */
#include <jni.h>

JNIEXPORT void JNICALL Java_com_shop_Scenes_throughC(JNIEnv *jni, jclass scenes);
JNIEXPORT void JNICALL Java_com_shop_Scenes_throughC(JNIEnv *jni, jclass scenes)
{
    (*jni)->CallStaticVoidMethod(jni, scenes,
                                 (*jni)->GetStaticMethodID(jni, scenes, "calledBack", "()V"));
    __asm__ volatile("");
}
