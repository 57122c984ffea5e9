package io.ringroute.internal.jdbc.commit;

import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.DigestUtils;

/**
 * The name under which a database knows its part of a transaction. It is a stored format, fits XA's 64 bytes, and is
 * hexadecimal, so it may be written into SQL.
 *
 * @param database stands for the installation, shard, database and schema, since a server lists everyone's prepared
 *     transactions together
 * @param decider the {@link #tag} of the shard that holds the decision
 */
record BranchName(String database, String decider, String transaction) {

    private static final Pattern FORM = Pattern.compile("ringroute_([0-9a-f]{16})_([0-9a-f]{8})_([0-9a-f]{24})");

    static @Nullable BranchName parse(String text) {
        Matcher parts = FORM.matcher(text);
        return parts.matches() ? new BranchName(parts.group(1), parts.group(2), parts.group(3)) : null;
    }

    static String tag(String shard) {
        return digest(shard).substring(0, 8);
    }

    static String digest(String text) {
        return DigestUtils.md5DigestAsHex(text.getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public String toString() {
        return "ringroute_" + database + "_" + decider + "_" + transaction;
    }
}
