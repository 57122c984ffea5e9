package io.ringroute;

/** How shards and keys are put on the ring. The DocumentDB layouts match Microsoft's retired client-side resolver. */
public enum RingLayout {

    /** Ringroute's own layout, with weights and a swappable hash. */
    STANDARD,

    /** The .NET Framework client in a 64-bit process. */
    DOCUMENTDB_DOTNET_64,

    /** The .NET Framework client in a 32-bit process. */
    DOCUMENTDB_DOTNET_32,

    /** The Java client. */
    DOCUMENTDB_JAVA
}
