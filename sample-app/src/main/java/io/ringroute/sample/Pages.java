package io.ringroute.sample;

import java.util.List;
import org.springframework.data.mongodb.repository.MongoRepository;

/** A query by domain asks that domain's shards, and one by domain and URL asks one. */
public interface Pages extends MongoRepository<PageStats, String> {

    List<PageStats> findTop20ByDomainOrderByViewsDesc(String domain);

    List<PageStats> findByDomainAndUrlOrderByMonth(String domain, String url);
}
