package io.ringroute.internal.autoconfigure.properties;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;

/** Refuses a value that would be bound as something else than was meant. Values may be secret, so no text is shown. */
final class ValueCheck {

    private static final Set<String> GROUPS_WITH_KEYS = Set.of("pins", "splits", "ranges");
    private static final Pattern YAML_TOKEN = Pattern.compile("(?:[&!]\\S+\\s+)*([^\\s,\\]}]*)");
    private static final Pattern TYPOGRAPHIC_QUOTE = Pattern.compile("[\\p{Pi}\\u201E]");
    private static final Pattern QUOTED_OR_PADDED = Pattern.compile("[\"'\\p{Pi}\\u201E].*[\"'\\p{Pi}\\p{Pf}]|.*\\h");

    private ValueCheck() {}

    static void run(WrittenSetting written, Class<?> type, Environment environment) {
        TextResourceOrigin origin = written.origin();
        String file = origin == null || origin.getResource() == null
                ? ""
                : String.valueOf(origin.getResource().getFilename());
        String text = String.valueOf(written.value());
        boolean unwantedMarks = false;
        if (origin != null && (file.endsWith(".yaml") || file.endsWith(".yml"))) {
            if ((!(written.value() instanceof String) || text.isEmpty()) && isRespelled(tokenAt(origin), text, type)) {
                throw written.mistake(
                        "is read by YAML as a number, a boolean or null, and so loses its spelling: 007 would become 7, 010 would become 8, and no would become false.",
                        "Put the value in quotes.");
            }
            unwantedMarks = TYPOGRAPHIC_QUOTE.matcher(text).lookingAt()
                    && TYPOGRAPHIC_QUOTE.matcher(tokenAt(origin)).lookingAt();
        } else if (file.endsWith(".properties") && isMisreadUtf8(text)) {
            throw written.mistake(
                    "is written in UTF-8, but Spring Boot reads a properties file as ISO-8859-1, which makes it another text.",
                    "Write characters beyond ASCII as escapes, such as \\u00fc, or move the setting to YAML.");
        } else if (file.endsWith(".properties") || written.isVariable()) {
            unwantedMarks = QUOTED_OR_PADDED.matcher(text).matches();
        }
        // The pin of a key with quotes or a space in it would silently miss the key that was meant.
        if (unwantedMarks
                && GROUPS_WITH_KEYS.contains(Settings.uniform(written.words().get(1)))) {
            throw written.mistake(
                    "has quotes around it, or a space at its end, which would be part of the value.",
                    "Remove them. A key that really has them goes in a YAML file, inside straight quotes.");
        }
        if (type == Duration.class || type == DataSize.class) {
            checkUnit(written, environment.resolvePlaceholders(text).strip(), type == Duration.class);
        }
    }

    /** Boot reads a bare number as milliseconds or bytes. So few of either cannot be what was meant. */
    private static void checkUnit(WrittenSetting written, String text, boolean time) {
        if (text.matches(time ? "[1-9]\\d?" : "[1-9]\\d{0,2}")) {
            throw written.mistake(
                    "has no unit, so it means " + text + (time ? " milliseconds" : " bytes") + ", too few to work.",
                    "Add the unit, as in " + text + (time ? "s." : "MB."));
        }
    }

    /** Text must keep its spelling. A number may be spelled in any way but with a leading zero, which means octal. */
    private static boolean isRespelled(String token, String parsed, Class<?> type) {
        return type == String.class
                ? !token.isEmpty() && !token.matches("[\"'|>\\[].*") && !token.equals(parsed)
                : token.matches("0\\d+");
    }

    /**
     * The value as the file spells it, or nothing if the file is gone or has changed. Boot keeps only the parsed value
     * and its position, so the file alone tells {@code 007}, which is refused, from {@code 7}, which is allowed.
     */
    private static String tokenAt(TextResourceOrigin origin) {
        TextResourceOrigin.Location location = origin.getLocation();
        if (origin.getResource() == null || location == null) {
            return "";
        }
        try {
            String file = origin.getResource()
                    .getContentAsString(StandardCharsets.UTF_8)
                    .replaceFirst("^\\uFEFF", "");
            String line = file.lines().skip(location.getLine()).findFirst().orElse("");
            Matcher token = YAML_TOKEN.matcher(line.substring(line.offsetByCodePoints(0, location.getColumn())));
            return token.lookingAt() ? token.group(1) : "";
        } catch (IOException | IndexOutOfBoundsException changedSince) {
            return "";
        }
    }

    private static boolean isMisreadUtf8(String text) {
        String asUtf8 = new String(text.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
        return !asUtf8.equals(text)
                && new String(asUtf8.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1).equals(text);
    }
}
