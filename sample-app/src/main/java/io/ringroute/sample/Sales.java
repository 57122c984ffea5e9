package io.ringroute.sample;

import java.util.List;
import org.springframework.data.mongodb.repository.MongoRepository;

/** A query with both parts of the key asks one shard. */
public interface Sales extends MongoRepository<Sale, String> {

    List<Sale> findTop20ByRegionAndCategoryOrderByDayDesc(String region, String category);
}
