/* What the shared library may export. Within these names, WEFT_API decides. */
{
  global:
    _sceFiber*;
    sceFiber*;
    weft_*;
    /* Namespace weft: functions, qualified members, static locals and their
       guards, type information, virtual tables and thread-local wrappers. */
    _ZN4weft*;
    _ZN[KRO]4weft*;
    _ZNK[RO]4weft*;
    _ZZN4weft*;
    _ZGV[NZ]*4weft*;
    _ZT[HISVW]N4weft*;
  local:
    *;
};
