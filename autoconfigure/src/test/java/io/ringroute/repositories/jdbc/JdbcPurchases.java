package io.ringroute.repositories.jdbc;

import io.ringroute.repositories.Purchases;
import org.springframework.data.jdbc.repository.query.Query;

public interface JdbcPurchases extends Purchases {

    @Override
    @Query("select sum(amount) from purchase where tenant = :tenant")
    long totalOf(String tenant);

    @Override
    @Query("select count(*) from purchase")
    long rowsOnShard();
}
