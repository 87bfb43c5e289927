/* A library whose time goes into a function that it does not export. */
static volatile long sink;

__attribute__((noinline)) static void hidden_leaf(void)
{
    for (long i = 0; i < 1000000; i++)
        sink += i;
}

void work(void)
{
    hidden_leaf();
    sink++;
}

/* Only a debug file has this shorter name, which must not replace the exported one. */
__attribute__((used, alias("work"))) static void w(void);
