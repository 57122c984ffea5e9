package io.ringroute.internal.cache;

import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.PatternMatchUtils;

/**
 * Spring's caches.
 *
 * @param shared Names of the caches whose entries every scope may see. A name may contain * as a wildcard.
 */
@ConfigurationProperties("ringroute.cache")
public record CacheProperties(@DefaultValue List<String> shared) {

    boolean isShared(String cache) {
        return shared.stream().anyMatch(pattern -> PatternMatchUtils.simpleMatch(pattern, cache));
    }
}
