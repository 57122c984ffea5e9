package io.ringroute.internal.autoconfigure.data;

import io.ringroute.internal.key.SetupException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Requires Hibernate 7.4, the first release that exposes the syntax trees by which queries are routed. */
public final class HibernateVersion {

    private static final Pattern RELEASE = Pattern.compile("(\\d+)\\.(\\d+)");

    private HibernateVersion() {}

    /** A repackaged Hibernate may not know its version, and is given the benefit of the doubt. */
    public static void check(String version) {
        Matcher release = RELEASE.matcher(version);
        if (release.lookingAt()
                && Integer.parseInt(release.group(1)) * 100 + Integer.parseInt(release.group(2)) < 704) {
            throw new SetupException(
                    "Routing JPA needs Hibernate 7.4 or later, but the application has " + version + ".",
                    "Upgrade to Spring Boot 4.1 or later.");
        }
    }
}
