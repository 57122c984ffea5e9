package io.ringroute.internal.topology;

import io.ringroute.internal.key.KeyText;
import java.util.regex.Pattern;

/** Keeps credentials out of messages. */
public final class Secrets {

    private static final Pattern USER_INFO = Pattern.compile("(?<=//)[^\\s/]*:\\S*@");
    private static final Pattern PARAMETER = Pattern.compile("(?i)(password\\d?|pwd|secret|token)([=:])[^&;\\s]+");

    private Secrets() {}

    public static String scrub(String text) {
        return PARAMETER.matcher(USER_INFO.matcher(text).replaceAll("***@")).replaceAll("$1$2***");
    }

    /** A failure's message, fit for a log or another message. */
    public static String describe(Throwable failure) {
        String message = failure.getMessage();
        return message == null
                ? failure.getClass().getSimpleName()
                : KeyText.printable(scrub(message).replaceAll("\\R\\s*", " "));
    }
}
