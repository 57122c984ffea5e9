package example;

import io.ringroute.PartitionKey;
import java.util.List;
import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Select;

@Mapper
@CacheNamespace
interface Invoices {

    @Insert("insert into invoice (tenant, cents) values (#{tenant}, #{cents})")
    void add(String tenant, long cents);

    /** A tenant's scope limits this to the tenant's rows. With no key, every shard's rows are merged. */
    @Select("select cents from invoice order by cents desc limit 4")
    List<Long> largest();

    /** The text gives the key, so this asks one shard. */
    @Select("select sum(cents) from invoice where tenant = #{tenant}")
    long total(String tenant);

    /** The parameter opens the tenant's scope. */
    @Select("select count(*) from invoice")
    long count(@PartitionKey String tenant);
}
