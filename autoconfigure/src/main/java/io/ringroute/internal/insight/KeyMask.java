package io.ringroute.internal.insight;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.ring.Hashes;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Turns a key into what the endpoint may show of it. An alias is salted, and stays the same until the instance restarts. */
public final class KeyMask {

    private final @Nullable String salt;

    public KeyMask(boolean masked) {
        salt = masked ? UUID.randomUUID().toString() : null;
    }

    public String show(String key) {
        return salt == null
                ? key
                : "#"
                        + HexFormat.of()
                                .toHexDigits(Hashes.md5((salt + key).getBytes(StandardCharsets.UTF_8)))
                                .substring(0, 10);
    }

    /** The key or its alias, quoted for a message. */
    public String quote(String key) {
        return KeyText.quote(show(key).replace(String.valueOf(KeyText.SEPARATOR), " + "));
    }
}
