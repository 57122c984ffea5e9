package io.ringroute.sample;

import io.ringroute.PartitionKey;
import io.ringroute.SplitKey;
import org.springframework.data.mongodb.core.mapping.Document;

/** A page's views in one month. A domain's pages share a shard, unless ringroute.splits spreads them by URL. */
@Document("pageStats")
public record PageStats(
        String id,
        @PartitionKey(scoped = false) String domain,
        @SplitKey String url,
        String month,
        long views) {}
